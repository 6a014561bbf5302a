"""Pictures of a view, as text and as pixels. They show nothing that the view does not."""
