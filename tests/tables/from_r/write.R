# Writes the files beside it, so that the tests read what R itself saves: Rscript write.R
trials <- data.frame(
  arm = factor(c("sham", "drug", "sham", NA), levels = c("unused", "sham", "drug")),
  dose = factor(c(10, 50, 10, 50)),
  hit = c(TRUE, NA, FALSE, TRUE),
  count = c(1L, NA, 3L, 4L),
  word = c("th\u00e9", NA, "\u72ac", "x"),
  day = as.Date(c("2024-02-29", NA, "2024-03-01", "1960-01-01")),
  time = as.POSIXct(c("2024-01-31 00:30", NA, "2024-07-01 12:00", NA), tz = "Asia/Tokyo"),
  row.names = c("p1", "p2", "p3", "p4")
)
trials$z <- scale(c(1, 3, NA, 5))
trials$nested <- list(1, 2, 3, 4)
trials$site <- structure(
  c(1, 2, 9, 1), labels = c(north = 1, south = 2, refused = 9), na_values = 9,
  class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
)
saveRDS(trials, "trials.rds")
pilot <- data.frame(count = c(7, 8), x = c(1, 2))
model <- lm(count ~ x, pilot)
twice <- function(x) 2 * x
save(trials, pilot, model, twice, file = "workspace.RData")
rt <- c(0.25, 0.75)
save(rt, file = "vectors.rda", version = 2, compress = "xz")
