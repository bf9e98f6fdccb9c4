"""The clients that programs use, and what is built directly on them."""
