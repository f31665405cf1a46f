"""Pages between disk, RAM and GPU memory, within budgets. See docs/paging.md."""
