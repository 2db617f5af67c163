"""Scale: one pass over the rows gives moments per fold, and confirms or corrects the plan."""
