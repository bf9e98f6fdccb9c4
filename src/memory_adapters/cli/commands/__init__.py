"""One module for each subcommand. They import anything heavy only when they run."""
