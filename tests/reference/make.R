# Makes up the tables in tables/, and writes R's answers for them to answers/. The tests need neither R nor this script.
#
#     cd tests/reference && Rscript make.R
#
# On Debian: apt install r-bioc-{deseq2,pcamethods,sva} r-cran-{factominer,irlba,jsonlite,kernlab,mass,matrix,mvtnorm} \
#                        r-cran-{openxlsx,psych,readxl,rrcov}
#
# Every answer is computed from the table as read back from its file. In the answers a matrix is a list of rows, a
# component's sign is whatever R gave, and rows are numbered from 1. answers/versions.json names the versions used.

SEED <- 1
DIGITS <- 12 # significant digits of each answer; the tolerance in conftest.py follows from it
FIRST <- 1:5 # the rows whose scores are stored
PACKAGES <- c(
  "DESeq2", "FactoMineR", "irlba", "jsonlite", "kernlab", "MASS", "Matrix", "mvtnorm", "openxlsx", "pcaMethods",
  "psych", "readxl", "rrcov", "sva"
)

options(mc.cores = 1) # psych's forked simulations would not follow the seed
dir.create("tables/cells", recursive = TRUE, showWarnings = FALSE)
dir.create("answers", showWarnings = FALSE)

normal <- function(rows, columns) matrix(rnorm(rows * columns), rows)
uniform <- function(rows, columns) matrix(runif(rows * columns, -1, 1), rows)
table_path <- function(name) file.path("tables", name)
write_table <- function(frame, name) write.csv(frame, table_path(name), row.names = FALSE, quote = FALSE, na = "")
read_table <- function(name) read.csv(table_path(name), row.names = 1, check.names = FALSE, stringsAsFactors = TRUE)
tab_lines <- function(frame) c(paste(names(frame), collapse = "\t"), do.call(paste, c(frame, sep = "\t")))
bare <- function(x) unname(as.matrix(unclass(x)))

write_answer <- function(name, answer) {
  text <- jsonlite::toJSON(answer, digits = I(DIGITS), auto_unbox = TRUE, na = "null", pretty = TRUE)
  writeLines(text, file.path("answers", paste0(name, ".json")))
}


# Tables. Each starts from the seed, so that changing one leaves the others as they are. ----

# Three factors behind nine measurements in different units, and three overlapping classes of unequal size.
make_fruit <- function() {
  variety <- sample(rep(c("amber", "blush", "coral"), c(26, 20, 14)))
  centres <- rbind(amber = c(0, 0, 0), blush = c(2, 0.5, 0), coral = c(0.5, 2, 1))
  factors <- centres[variety, ] + normal(60, 3)
  weights <- diag(3)[, rep(1:3, 3)] + 0.2 * normal(3, 9)
  values <- (factors %*% weights + 0.5 * normal(60, 9) + 10) %*% diag(c(6, 1, 0.3, 15, 0.5, 2, 5, 0.8, 3))
  colnames(values) <- c("length", "sugar", "acid", "weight", "scent", "firmness", "width", "colour", "skin")
  price <- round(5 + factors[, 1] - 0.5 * factors[, 3] + 0.5 * rnorm(60), 2)
  fruit <- data.frame(id = sprintf("f%02d", 1:60), signif(values, 4), price, variety)
  write_table(fruit, "fruit.csv")

  gappy <- fruit[1:10]
  gappy[-1][matrix(runif(60 * 9) < 0.1, 60)] <- NA
  write_table(gappy, "fruit_gaps.csv")
}

make_points <- function() {
  values <- round(normal(8, 3) %*% rbind(c(2, 1, 0), c(0, 1, 1), c(0, 0, 0.5)) + 5, 1)
  write_table(data.frame(id = letters[1:8], x = values[, 1], y = values[, 2], z = values[, 3]), "points.csv")
}

# Log expression with samples in columns. Each batch shifts and stretches each gene, and has its own share of cases.
make_expression <- function() {
  batch <- rep(1:3, c(7, 6, 5))
  is_case <- c(1, 1, 1, 1, 1, 0, 0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0)
  age <- round(runif(18, 25, 75), 1)
  noise <- 0.4 * normal(80, 18) * exp(0.3 * normal(80, 3))[, batch]
  values <- 8 + rnorm(80) + outer(rnorm(80), is_case) + outer(0.01 * rnorm(80), age) + normal(80, 3)[, batch] + noise
  colnames(values) <- sprintf("sample_%02d", 1:18)
  write_table(data.frame(gene = sprintf("g%02d", 1:80), round(values, 3)), "expression.csv")
  sheet <- data.frame(sample = colnames(values), batch, condition = ifelse(is_case == 1, "case", "control"), age)
  write_table(sheet[sample(18), ], "expression_sheet.csv")
}

# A 10x folder: four types of cell, sequenced to different depths.
make_cells <- function() {
  rates <- exp(1.3 * normal(150, 4) - 2.8)[, rep(1:4, c(35, 25, 18, 12))] %*% diag(runif(90, 0.7, 2))
  counts <- Matrix::Matrix(matrix(rpois(length(rates), rates), 150), sparse = TRUE)
  Matrix::writeMM(counts, table_path("cells/matrix.mtx"))
  writeLines(sprintf("cell%02d-1", 1:90), table_path("cells/barcodes.tsv"))
  writeLines(sprintf("gene%03d\tG%d", 1:150, 1:150), table_path("cells/genes.tsv"))
}

# The first rows are the outliers. The others are bounded, so that few come near a cutoff by chance.
# Negative binomial counts of two groups, at depths that differ fourfold.
make_reads <- function() {
  effects <- cbind(rnorm(800) * (runif(800) < 0.2), 0.4 * rnorm(800))
  design <- rbind(rep(0:1, each = 4), rep(c(-1, 0, 1, 0), 2))
  means <- exp(rnorm(800, 4.5, 2.2) + effects %*% design) %*% diag(c(1, 2, 0.5, 1.3, 0.8, 2, 1, 0.6))
  reads <- matrix(rnbinom(length(means), mu = means, size = 30), 800)
  colnames(reads) <- paste0(rep(c("ctrl_", "trt_"), each = 4), 1:4)
  write_table(data.frame(gene_id = sprintf("g%d", 1:800), reads), "reads.csv")
}

make_outliers <- function() {
  tall <- uniform(70, 4) %*% diag(c(4, 3, 1, 1))
  tall[1:10, ] <- tall[1:10, ] / 3 + rep(c(10, 15, 25, 20), each = 10) # a cluster that pulls the axes and hides
  tall[11:13, ] <- tall[11:13, ] + 30 * rbind(c(1, 0, 0, 0), c(0, 0, 1, -1), c(0, -1, 0, 1))
  write_table(data.frame(id = sprintf("r%02d", 1:70), round(tall, 2)), "cluster.csv")

  wavelengths <- seq(1100, by = 4, length.out = 50)
  band <- function(centre) exp(-((wavelengths - centre) / 18)^2)
  spectra <- 1 + uniform(36, 4) %*% rbind(0.3 * band(1140), 0.2 * band(1200), 0.02 * band(1170), 0.02 * band(1230))
  spectra <- spectra + 0.002 * uniform(36, 50)
  spectra[1:6, ] <- spectra[1:6, ] + outer(runif(6, 0.6, 0.9), band(1265)) # an added substance
  colnames(spectra) <- paste0("nm", wavelengths)
  write_table(data.frame(id = sprintf("s%02d", 1:36), round(spectra, 3)), "spectra.csv")
}

# Files as other programs write them.
make_formats <- function() {
  quoted <- function(text) paste0('"', text, '"')
  arrays <- quoted(paste0("GSM", 101:105))
  probes <- quoted(paste0(1001:1020, c("_at", "_s_at", "_x_at", "_at")))
  series <- data.frame(probes, round(2^(8 + rnorm(20) + 0.3 * normal(20, 5)), 1))
  writeLines(c(
    '!Series_title\t"A made-up series"',
    "",
    paste(c("!Sample_geo_accession", arrays), collapse = "\t"),
    paste(c("!Sample_characteristics_ch1", quoted(paste("tissue:", c("a", "a", "b", "b", "b")))), collapse = "\t"),
    "!series_matrix_table_begin",
    tab_lines(setNames(series, c(quoted("ID_REF"), arrays))),
    "!series_matrix_table_end"
  ), table_path("series_matrix.txt"))

  reads <- matrix(rnbinom(80, mu = exp(rnorm(20, 4)), size = 5), 20)
  colnames(reads) <- paste0("mapped/", c("wt_1", "wt_2", "ko_1", "ko_2"), ".bam")
  lengths <- sample(300:900, 20)
  genes <- data.frame(
    Geneid = sprintf("locus_%02d", 1:20), Chr = "chr1", Start = 1:20 * 1000L, End = 1:20 * 1000L + lengths - 1L,
    Strand = c("+", "-"), Length = lengths, reads, check.names = FALSE
  )
  writeLines(c("# Program:featureCounts v2.0.1", tab_lines(genes)), table_path("featurecounts.txt"))

  values <- matrix(sprintf("%5.2f", runif(36 * 4)), 36)
  classes <- rep(1:3, each = 12)
  writeLines(paste(apply(values, 1, paste, collapse = " "), classes, sep = "   "), table_path("spaced.data"))

  ponds <- round(10 + normal(20, 1) %*% normal(1, 4) + normal(20, 4), 2)
  ponds[cbind(c(3, 8, 15), c(2, 4, 2))] <- NA
  colnames(ponds) <- c("Depth (m)", "Area\n(ha)", "Nitrate (mg/l)", "Oxygen (mg/l)")
  ponds <- data.frame(Pond = paste("Pond", LETTERS[1:20]), ponds, check.names = FALSE)
  openxlsx::write.xlsx(ponds, table_path("ponds.xlsx"), creator = "eigenlens")
}

for (make in c(make_fruit, make_points, make_expression, make_cells, make_outliers, make_formats, make_reads)) {
  set.seed(SEED)
  make()
}

fruit <- read_table("fruit.csv")
measurements <- as.matrix(fruit[1:9])
expression <- as.matrix(read_table("expression.csv"))


# Answers ----

answer_prcomp <- function() {
  describe <- function(X, scaled, k) {
    fit <- prcomp(X, scale. = scaled)
    list(
      sdev = fit$sdev[1:k], variance_ratio = (fit$sdev^2 / sum(fit$sdev^2))[1:k], rotation = bare(fit$rotation[, 1:k]),
      first_scores = bare(fit$x[FIRST, 1:k]), center = fit$center, scale = fit$scale
    )
  }
  list(
    fruit = list(none = describe(measurements, FALSE, 9), unit = describe(measurements, TRUE, 9)),
    expression = list(none = describe(t(expression), FALSE, 3), unit = describe(t(expression), TRUE, 3))
  )
}

answer_derivation <- function() {
  X <- as.matrix(read_table("points.csv"))
  centred <- sweep(X, 2, colMeans(X))
  decomposition <- eigen(cov(X))
  list(
    mean = colMeans(X), centred = bare(centred), covariance = bare(cov(X)), eigenvalues = decomposition$values,
    eigenvectors = decomposition$vectors, singular_values = svd(centred)$d,
    scores = bare(centred %*% decomposition$vectors)
  )
}

answer_irlba <- function() {
  describe <- function(X) {
    means <- Matrix::colMeans(X)
    fit <- irlba::irlba(X, nv = 5, center = means, tol = 1e-14, work = 60)
    list(
      sdev = fit$d / sqrt(nrow(X) - 1), variance_ratio = fit$d^2 / (sum(X^2) - nrow(X) * sum(means^2)),
      first_scores = fit$u[FIRST, ] %*% diag(fit$d)
    )
  }
  counts <- as(Matrix::t(Matrix::readMM(table_path("cells/matrix.mtx"))), "CsparseMatrix")
  logged <- log1p(counts / Matrix::rowSums(counts) * 1e4)
  # A Kronecker product gives a table large enough for an iterative solver, without a large file.
  list(cells = describe(logged), enlarged = describe(Matrix::kronecker(logged, logged[1:40, 1:40])))
}

answer_factominer <- function() {
  fit <- FactoMineR::PCA(fruit, ncp = 3, ind.sup = 58:60, quanti.sup = 10, quali.sup = 11, graph = FALSE)
  list(
    var = lapply(fit$var[c("coord", "cos2", "contrib")], bare),
    ind = lapply(fit$ind[c("coord", "cos2", "contrib")], bare),
    ind.sup = list(coord = bare(fit$ind.sup$coord)),
    quanti.sup = list(coord = bare(fit$quanti.sup$coord)),
    quali.sup = lapply(fit$quali.sup[c("coord", "cos2", "v.test", "eta2")], bare),
    levels = levels(fruit$variety)
  )
}

answer_varimax <- function() {
  fit <- prcomp(measurements, scale. = TRUE)
  rotate <- function(k, normalize) {
    # The default eps stops well before convergence.
    rotated <- bare(varimax(fit$rotation[, 1:k] %*% diag(fit$sdev[1:k]), normalize, eps = 1e-15)$loadings)
    rotated[, order(-colSums(rotated^2))]
  }
  lapply(c(`2` = 2, `3` = 3), function(k) list(kaiser = rotate(k, TRUE), raw = rotate(k, FALSE)))
}

answer_parallel <- function() {
  simulated <- replicate(5000, eigen(cor(normal(nrow(measurements), ncol(measurements))))$values)
  capture.output(fit <- psych::fa.parallel(measurements, fa = "pc", n.iter = 200, plot = FALSE))
  list(
    thresholds = apply(simulated, 1, quantile, 0.95), k_parallel = fit$ncomp,
    k_kaiser = sum(eigen(cor(measurements))$values > 1)
  )
}

# The closed form of Tipping and Bishop (1999), whose covariance divides by n.
answer_ppca <- function() {
  decomposition <- eigen(cov.wt(measurements, method = "ML")$cov)
  lapply(c(`1` = 1, `2` = 2, `3` = 3), function(k) {
    noise <- mean(decomposition$values[-(1:k)])
    W <- decomposition$vectors[, 1:k, drop = FALSE] %*% diag(sqrt(decomposition$values[1:k] - noise), k)
    covariance <- W %*% t(W) + noise * diag(ncol(measurements))
    densities <- mvtnorm::dmvnorm(measurements, colMeans(measurements), covariance, log = TRUE)
    list(
      noise_variance = noise, W = W, covariance = covariance, first_log_densities = densities[FIRST],
      mean_log_density = mean(densities)
    )
  })
}

# The error in the hidden cells, in standard deviations of the complete columns.
answer_imputation <- function() {
  complete <- scale(measurements)
  hidden <- is.na(read_table("fruit_gaps.csv"))
  fit <- pcaMethods::pca(replace(complete, hidden, NA), method = "ppca", nPcs = 3, seed = SEED)
  list(rmse = sqrt(mean((pcaMethods::completeObs(fit) - complete)[hidden]^2)))
}

answer_combat <- function() {
  sheet <- read_table("expression_sheet.csv")[colnames(expression), ]
  correct <- function(...) bare(sva::ComBat(expression, sheet$batch, ...)[FIRST, ]) # fitted to every gene
  condition <- model.matrix(~condition, sheet)
  list(
    plain = correct(), keep = correct(mod = condition),
    keep_two = correct(mod = model.matrix(~ condition + age, sheet)),
    reference = correct(mod = condition, ref.batch = 2), mean_only = correct(mod = condition, mean.only = TRUE)
  )
}

answer_rrcov <- function() {
  lapply(c(cluster = "cluster.csv", spectra = "spectra.csv"), function(name) {
    fit <- rrcov::PcaHubert(as.matrix(read_table(name)), k = 2, alpha = 0.75, mcd = FALSE)
    list(
      flagged = which(!fit@flag), off_the_plane = which(fit@od > fit@cutoff.od), loadings = bare(fit@loadings),
      orthogonal_cutoff = fit@cutoff.od
    )
  })
}

answer_lda <- function() {
  fit <- MASS::lda(measurements, fruit$variety)
  predicted <- predict(fit)
  list(
    classes = fit$lev, prior = fit$prior, means = bare(fit$means), scaling = bare(fit$scaling), svd = fit$svd,
    proportion_of_trace = fit$svd^2 / sum(fit$svd^2), first_scores = bare(predicted$x[FIRST, ]),
    posterior = bare(predicted$posterior), predictions = predicted$class,
    left_out_predictions = MASS::lda(measurements, fruit$variety, CV = TRUE)$class
  )
}

answer_deseq2 <- function() {
  reads <- as.matrix(read_table("reads.csv"))
  reads <- reads[rowSums(reads >= 10) >= 3, ]
  list(
    genes = nrow(reads), size_factors = unname(DESeq2::estimateSizeFactorsForMatrix(reads)),
    scores = bare(prcomp(t(DESeq2::varianceStabilizingTransformation(reads)))$x[, 1:2])
  )
}

answer_kernlab <- function() {
  kernels <- list(
    wide_rbf = kernlab::rbfdot(sigma = 0.02), narrow_rbf = kernlab::rbfdot(sigma = 0.25),
    poly = kernlab::polydot(degree = 2, scale = 0.5, offset = 1)
  )
  lapply(kernels, function(kernel) {
    fit <- kernlab::kpca(scale(measurements), kernel = kernel, features = 4)
    list(eig = kernlab::eig(fit), first_scores = bare(kernlab::rotated(fit)[FIRST, ]))
  })
}

answer_reading <- function() {
  describe <- function(frame, samples_in) {
    list(samples_in = samples_in, rows = rownames(frame), columns = names(frame), values = unname(as.matrix(frame)))
  }
  read_tabs <- function(name, comment) {
    read.delim(table_path(name), comment.char = comment, row.names = 1, check.names = FALSE)
  }
  ponds <- as.data.frame(readxl::read_excel(table_path("ponds.xlsx")))
  list(
    series_matrix.txt = describe(read_tabs("series_matrix.txt", "!"), "columns"),
    featurecounts.txt = describe(read_tabs("featurecounts.txt", "#")[-(1:5)], "columns"),
    spaced.data = describe(read.table(table_path("spaced.data"))[1:4], "rows"),
    ponds.xlsx = describe(data.frame(ponds, row.names = 1, check.names = FALSE), "rows")
  )
}

answer_versions <- function() {
  c(list(R = as.character(getRversion())), sapply(PACKAGES, packageDescription, fields = "Version", simplify = FALSE))
}

for (name in ls(pattern = "^answer_")) {
  set.seed(SEED)
  write_answer(sub("answer_", "", name), get(name)())
}
