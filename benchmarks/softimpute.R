# Usage: softimpute.R FOLDER ROWS COLUMNS. The folder holds two tables of doubles, by column:
# "given", and "training", which lacks some of its cells. The best penalty on those cells is
# refitted to all that are given, and the estimate is written to "filled".
suppressMessages(library(softImpute))
arguments <- commandArgs(trailingOnly = TRUE)
shape <- as.integer(arguments[2:3])
path <- function(name) file.path(arguments[1], name)
read <- function(name) matrix(readBin(path(name), "double", prod(shape)), shape[1])
given <- read("given")
training <- read("training")
held <- is.na(training) & !is.na(given)
estimate <- function(fit) as.matrix(fit$u) %*% (fit$d * t(as.matrix(fit$v)))
fitted <- function(table, penalty, start) {
  rank <- min(shape - 1, 60)
  suppressWarnings(softImpute(table, rank, penalty, "als", 1e-5, 100, warm.start = start))
}

set.seed(0)
fit <- NULL
least <- Inf
for (penalty in lambda0(training) * 0.5^(1:13)) {
  fit <- fitted(training, penalty, fit)
  error <- mean((estimate(fit)[held] - given[held])^2)
  if (error < least) {
    least <- error
    best <- list(penalty = penalty, fit = fit)
  }
  if (error > 1.2 * least) break
}
writeBin(as.vector(estimate(fitted(given, best$penalty, best$fit))), path("filled"))
