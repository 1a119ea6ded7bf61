"""Z'Z by integer dot products, which some processors do two or four times as fast as float32."""
