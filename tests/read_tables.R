# Opens Parquet files in R, filters and sorts them as a user would, and writes what is left as CSV beside each file.
# Usage: Rscript read_tables.R FILE KEY VALUE ORDER [FILE KEY VALUE ORDER ...]
suppressPackageStartupMessages(library(dplyr))

save <- function(table, file, reader) {
  # 17 digits read back to the same bits.
  exact <- lapply(table, function(column) {
    if (is.double(column) && !inherits(column, "integer64")) ifelse(is.na(column), NA, sprintf("%.17g", column)) else column
  })
  write.csv(data.frame(exact, check.names = FALSE), paste0(file, ".", reader, ".csv"), row.names = FALSE, na = "")
}

jobs <- matrix(commandArgs(trailingOnly = TRUE), ncol = 4, byrow = TRUE)
for (job in seq_len(nrow(jobs))) {
  file <- jobs[job, 1]
  key <- jobs[job, 2]
  value <- type.convert(jobs[job, 3], as.is = TRUE)
  order <- jobs[job, 4]
  narrow <- function(table) table |> filter(.data[[key]] == value) |> arrange(desc(.data[[order]]))
  save(narrow(arrow::read_parquet(file)), file, "arrow")
  save(collect(narrow(arrow::open_dataset(file))), file, "dataset")
  save(narrow(nanoparquet::read_parquet(file)), file, "nanoparquet")
}
