"""What can be done to one block of rows. The only layer that knows dense, sparse or device storage."""
