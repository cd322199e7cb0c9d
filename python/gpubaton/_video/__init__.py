"""These modules read and write video files, through PyAV."""
