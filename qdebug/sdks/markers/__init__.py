"""How assertions ride inside an SDK's circuits."""
