"""Run folders, records, resume, scores and the runner."""
