"""scikit-learn shells around the methods."""
