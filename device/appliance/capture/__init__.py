"""Sources of frames: photos, videos, folders and cameras."""
