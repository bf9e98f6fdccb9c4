"""The subcommands. They import anything heavy only when they run."""
