# Fits the entries in a folder with rsparse, once for each line "iterations penalty" on standard
# input. Writes the factors to that folder, and prints the seconds and the peak memory in kB.
suppressMessages({library(Matrix); library(rsparse)})
lgr::get_logger("rsparse")$set_threshold("error")
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
sizes <- as.integer(arguments[-1])  # rows, columns, entries, rank, threads
options(rsparse_omp_threads = sizes[5])
S <- sparseMatrix(
  i = readBin("rows", "integer", sizes[3]), j = readBin("columns", "integer", sizes[3]),
  x = readBin("values", "double", sizes[3]), dims = sizes[1:2], index1 = FALSE
)
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  request <- scan(text = line, quiet = TRUE)
  set.seed(1)
  invisible(gc())
  began <- Sys.time()
  model <- WRMF$new(
    rank = sizes[4], lambda = request[2], feedback = "explicit", solver = "conjugate_gradient",
    precision = "double", with_user_item_bias = FALSE, with_global_bias = FALSE
  )
  left <- model$fit_transform(S, n_iter = request[1], convergence_tol = -Inf)
  seconds <- as.numeric(Sys.time() - began, units = "secs")
  writeBin(as.vector(t(left)), "left")
  writeBin(as.vector(model$components), "right")
  status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status") else "VmHWM 0"
  cat(seconds, gsub("\\D", "", grep("VmHWM", status, value = TRUE)), "\n")
  flush(stdout())
}
