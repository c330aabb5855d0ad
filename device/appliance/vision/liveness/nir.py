"""The cue `nir`: a screen shows no face to an infrared camera. It never vouches, since a laser print does show one."""

ABSENT = -4.0


def nir_score(shows_face: bool) -> float | None:
    return None if shows_face else ABSENT
