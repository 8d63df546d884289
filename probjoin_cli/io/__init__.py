"""Lists of people in and out, in every format. Tricks with bytes live here and nowhere else."""
