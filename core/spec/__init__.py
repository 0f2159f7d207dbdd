"""What users may ask for, checked without torch."""
