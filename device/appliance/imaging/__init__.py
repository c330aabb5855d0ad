"""Operations on pixels that cameras and vision share."""
