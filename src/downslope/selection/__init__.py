"""Select: which effects the model has, how strongly each is penalised, and the scale of the target."""
