"""The ordinary simulating backend, which runs only the gates that questions need."""
