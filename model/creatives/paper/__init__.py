"""The networks of Kitada et al. (KDD 2019), which the default model is compared with."""
