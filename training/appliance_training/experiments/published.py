"""The figures that the papers report, in percent."""

# Taghizadeh et al., tables 4 to 6, on XM2VTS. By configuration and system: FAR, FRR and HTER on the
# evaluation set, then on the test set. For fusion they give only the last.
SYNTHESIS: dict[tuple[int, str], tuple[float, ...]] = {
    (1, "visible"): (4.66, 6.83, 5.74, 5.53, 4.75, 5.14),
    (2, "visible"): (4.46, 3.75, 4.10, 5.45, 4.50, 4.97),
    (1, "synthesised"): (8.50, 8.33, 8.41, 9.48, 7.00, 8.24),
    (2, "synthesised"): (5.67, 5.75, 5.71, 5.89, 8.00, 6.94),
    (1, "average"): (4.25,),
    (2, "average"): (3.85,),
    (1, "svm"): (3.95,),
    (2, "svm"): (3.68,),
}

# Singh et al., tables 1 and 2, on Equinox. By gallery and probes: rank-1 of these methods.
FUSION_METHODS = ("visible", "thermal", "wavelet", "eigenspace")
FUSION: dict[tuple[str, str], tuple[float, ...]] = {
    ("EnG", "EG"): (84.8, 15.1, 92.5, 94.4),
    ("ELnG", "EG"): (84.8, 13.1, 88.9, 88.4),
    ("EFnG", "EG"): (64.3, 21.7, 82.1, 70.3),
    ("EFG", "ELG"): (71.4, 99.6, 93.2, 97.3),
    ("EnG", "ELG"): (85.8, 16.2, 92.3, 91.1),
    ("ELnG", "ELG"): (85.8, 14.2, 92.7, 92.9),
    ("EFnG", "ELG"): (56.0, 22.4, 83.9, 61.4),
    ("ELG", "EFG"): (78.3, 100.0, 97.9, 100.0),
    ("EnG", "EFG"): (83.7, 14.5, 91.7, 93.1),
    ("ELnG", "EFG"): (50.7, 13.0, 77.1, 73.1),
    ("EFnG", "EFG"): (82.6, 22.1, 92.2, 90.4),
    ("EG", "EnG"): (79.4, 2.6, 84.9, 85.8),
    ("ELG", "EnG"): (72.0, 2.4, 81.6, 77.0),
    ("EFG", "EnG"): (60.2, 17.4, 98.0, 67.8),
    ("EG", "ELnG"): (82.0, 2.7, 84.2, 84.1),
    ("ELG", "ELnG"): (82.0, 2.5, 84.1, 84.6),
    ("EFG", "ELnG"): (52.6, 17.7, 96.7, 58.0),
    ("EFnG", "ELnG"): (73.0, 98.4, 96.9, 98.0),
    ("EG", "EFnG"): (78.6, 2.1, 85.6, 85.5),
    ("ELG", "EFnG"): (56.8, 2.1, 80.7, 69.0),
    ("EFG", "EFnG"): (78.6, 18.6, 87.0, 87.0),
    ("ELnG", "EFnG"): (71.9, 100.0, 97.8, 98.2),
}
