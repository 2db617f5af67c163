"""`downslope schedule`: jobs as deployments, and the loop that starts their runs."""
