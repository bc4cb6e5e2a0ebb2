"""What people and scripts are shown. Nothing here changes a task by itself."""
