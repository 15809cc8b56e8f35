"""Worker processes and clusters for calculations, and batches of resumable jobs."""
