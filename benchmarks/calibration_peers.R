# A 2PL with standard errors on a wide CSV. Prints CPU seconds and log-likelihood: calibration_peers.R mirt|TAM FILE
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
data <- read.csv(arguments[2])
times <- system.time(capture.output(
  if (arguments[1] == "mirt") {
    model <- suppressWarnings(mirt(data, 1, "2PL", SE = TRUE, verbose = FALSE))
    log_likelihood <- extract.mirt(model, "logLik")
  } else {
    model <- tam.mml.2pl(data, verbose = FALSE)
    errors <- tam.se(model)
    log_likelihood <- -model$deviance / 2
  }
))
cat(times[["user.self"]] + times[["sys.self"]], format(log_likelihood, nsmall = 2), "\n")
