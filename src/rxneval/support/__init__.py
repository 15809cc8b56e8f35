"""What every layer needs: files, journals, progress and optional packages."""
