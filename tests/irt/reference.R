# Simulates small data sets and records what R makes of them: Rscript tests/irt/reference.R
suppressMessages({library(mirt); library(TAM); library(jsonlite)})
options(warn = 1)
set.seed(20)

fit <- function(data, model = 1, ...) mirt(data, model, SE = TRUE, TOL = 1e-6, verbose = FALSE, technical = list(NCYCLES = 5000), ...)
rows <- function(data) apply(data, 1, function(row) paste(ifelse(is.na(row), ".", row), collapse = ""))
items <- function(coefficients) lapply(unname(head(coefficients, -1)), function(item) as.data.frame(item))
record <- function(model, data) list(
  data = rows(data), log_likelihood = extract.mirt(model, "logLik"),
  items = items(coef(model, IRTpars = TRUE, printSE = TRUE))
)
abilities <- function(model) list(
  eap = unname(fscores(model, method = "EAP", full.scores.SE = TRUE, quadpts = 201)[1:40, ]),
  wle = unname(fscores(model, method = "WLE", full.scores.SE = TRUE)[1:40, ])
)
dichotomous <- function(a, b, theta, c = 0) {
  data <- simdata(a, -a * b, itemtype = "dich", guess = c, Theta = matrix(theta))
  colnames(data) <- paste0("i", seq_along(a))
  data
}

a <- exp(rnorm(12, 0.2, 0.3)); b <- seq(-1.5, 1.5, length.out = 12)
group <- rep(c("reference", "focal"), c(500, 300))
data <- rbind(dichotomous(a, b, rnorm(500)), dichotomous(a, b + c(0, 0, 0, 0, 1, 0, -0.5, rep(0, 5)), rnorm(300, -0.3)))
model <- fit(data, itemtype = "2PL")
total <- rowSums(data)
strata <- total %in% names(which(table(total) > 1))
mantel_haenszel <- t(sapply(1:12, function(item) {
  test <- mantelhaen.test(table(factor(group, c("reference", "focal"))[strata], factor(data[strata, item], 1:0), total[strata]))
  c(test$estimate, test$statistic, diff(log(test$conf.int)) / (2 * qnorm(0.975)))
}))
tam <- tam.mml.2pl(data, control = list(nodes = seq(-6, 6, length.out = 61), conv = 1e-6, convD = 1e-6), verbose = FALSE)
statistics <- itemstats(data)
two_parameter <- c(record(model, data), abilities(model), list(
  group = substr(group, 1, 1), mantel_haenszel = unname(mantel_haenszel),
  s_x2 = itemfit(model)[, c("S_X2", "df.S_X2")], mean_squares = msq.itemfit(tam)$itemfit[, c("Infit", "Outfit")],
  item_rest = statistics$itemstats$total.r_if_rm, alpha = statistics$overall$alpha
))
rasch <- fit(data, itemtype = "Rasch")
one_parameter <- c(record(rasch, data)[-1], list(variance = coef(rasch)$GroupPars[1, 2]))

data <- dichotomous(exp(rnorm(10, 0.7, 0.15)), seq(0, 1, length.out = 10), rnorm(2500), 0.22)
priors <- "F = 1-10\nPRIOR = (1-10, a1, norm, 1, 1.5), (1-10, d, norm, 0, 4), (1-10, g, norm, -1.4, 0.7)"
model <- fit(data, mirt.model(priors), itemtype = "3PL")
three_parameter <- c(record(model, data), abilities(model))
# mirt weights by the root of information, which is Warm's estimator only without guessing.
three_parameter$wle <- cbind(apply(data[1:40, ], 1, function(right) uniroot(function(theta) {
  curves <- probtrace(model, matrix(theta + c(-1e-3, 0, 1e-3)))[, c(FALSE, TRUE)]
  p <- curves[2, ]; slope <- (curves[3, ] - curves[1, ]) / 2e-3; bend <- (curves[3, ] - 2 * p + curves[1, ]) / 1e-6
  weight <- slope / (p * (1 - p))
  sum((right - p) * weight) + sum(bend * weight) / (2 * sum(slope * weight))
}, c(-5, 5), tol = 1e-7)$root))

steps <- rbind(c(0, 1, 1.2, 0.3), c(0, 0.3, 0.9, -0.5), c(0, 1.5, 1, NA), c(0, -0.4, -1.5, NA), c(0, 0.8, 0.2, -1.4))
theta <- rnorm(700)
data <- cbind(simdata(c(0.8, 1.1, 1.4, 0.9, 0.6), steps, itemtype = "gpcm", Theta = matrix(theta)), dichotomous(a[1:3], c(-1, 0, 1), theta))
data[matrix(runif(length(data)) < 0.15, nrow(data))] <- NA
model <- fit(data, itemtype = "gpcm")
partial_credit <- c(record(model, data), abilities(model))
# The errors that mirt prints for steps are not those of its own covariance matrix, so use that.
first <- cumsum(c(1, apply(data, 2, max, na.rm = TRUE) + 1))
for (item in seq_len(ncol(data))) for (step in seq_len(max(data[, item], na.rm = TRUE))) {
  estimates <- partial_credit$items[[item]]
  gradient <- numeric(ncol(vcov(model)))
  gradient[first[item] + step - 1] <- 1
  gradient[first[item] + c(0, step)] <- c(-estimates[1, step + 1], -1)
  partial_credit$items[[item]][2, step + 1] <- sqrt(gradient %*% vcov(model) %*% gradient) / estimates$a[1]
}

# Two cohorts on overlapping forms, with the first four items fixed at their true values.
data <- rbind(dichotomous(a, b, rnorm(400, -0.2, 0.9)), dichotomous(a, b, rnorm(400, 0.6, 1.2)))
data[1:400, 11:12] <- NA; data[401:800, 5:6] <- NA
cohort <- rep(c("first", "second"), each = 400)
groups <- function(...) multipleGroup(data, 1, cohort, invariance = c(colnames(data)[5:12], "free_means", "free_var"), verbose = FALSE, ...)
values <- groups(pars = "values")
for (item in 1:4) for (name in c("a1", "d")) {
  at <- values$item == paste0("i", item) & values$name == name
  values$value[at] <- if (name == "a1") a[item] else -a[item] * b[item]
  values$est[at] <- FALSE
}
values$est[values$item == "GROUP"] <- TRUE
model <- groups(pars = values, SE = TRUE, TOL = 1e-6, quadpts = 121, technical = list(NCYCLES = 5000, theta_lim = c(-9, 9)))
anchored <- list(
  data = rows(data), log_likelihood = extract.mirt(model, "logLik"), a = a[1:4], b = b[1:4],
  items = items(coef(model, IRTpars = TRUE, printSE = TRUE)$first),
  cohorts = unname(t(sapply(coef(model), function(each) each$GroupPars[1, ])))
)

new_a <- a * 1.2 * exp(rnorm(12, 0, 0.1)); new_b <- (b - 0.4) / 1.2 + rnorm(12, 0, 0.15); guess <- rep(c(0, 0.2), 6)
slopes <- function(a) array(cbind(0, a), c(12, 2, 1))
link <- tam_linking_2studies(slopes(a), cbind(0, -a * b), guess, slopes(new_a), cbind(0, -new_a * new_b), guess,
                             theta = matrix(seq(-4, 4, length.out = 81)), wgt = rep(1, 81), type = "SL")
stretch <- sd(b) / sd(new_b)
linking <- list(a = a, b = b, c = guess, new_a = new_a, new_b = new_b, stocking_lord = unname(link$trafo_persons),
                mean_sigma = c(stretch, mean(b) - stretch * mean(new_b)))

versions <- list(R = R.version.string, mirt = format(packageVersion("mirt")), TAM = format(packageVersion("TAM")))
write_json(mget(c("versions", "one_parameter", "two_parameter", "three_parameter", "partial_credit", "anchored", "linking")),
           "tests/irt/reference.json", digits = 6, auto_unbox = TRUE, dataframe = "columns", na = "null")
