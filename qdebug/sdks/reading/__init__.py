"""What the readers of the three SDKs share."""
