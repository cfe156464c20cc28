"""Parts of the migrations, each with the tables for one job."""
