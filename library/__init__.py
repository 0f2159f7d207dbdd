"""What Python programs call: `fit`, `correct` and `load` with no service, and a client."""
