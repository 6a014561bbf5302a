"""What long work shares: its folder, its loop, its logs and its progress."""
