"""Tables whose cells take two bits, as genotype calls do. Each row has its own four values."""
