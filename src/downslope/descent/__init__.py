"""Train: gradient descent on moments or on rows."""
