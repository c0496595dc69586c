"""From examples to hits: resolve, filter, rank, group."""
