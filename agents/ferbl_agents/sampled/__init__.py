"""What stands in for the exact method in games beyond it: buckets and sampled responses."""
