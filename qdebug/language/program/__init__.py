"""The checked tree that every front end produces, and the meaning of its classical part."""
