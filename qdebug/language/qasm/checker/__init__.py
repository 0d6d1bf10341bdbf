"""The static checks. Each layer builds on the one before: names, expressions, operations, assertions, statements."""
