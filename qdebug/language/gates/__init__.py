"""The one gate table, and the primitive operation that everything else exchanges."""
