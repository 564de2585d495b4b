"""The scikit-learn classes. They check, call and store, and hold no mathematics."""
