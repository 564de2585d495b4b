"""The papers that a methods paragraph may cite, by how it cites them."""

REFERENCES = {
    "Asuncion et al. 2009": "Asuncion, Welling, Smyth and Teh (2009). On smoothing and inference "
    "for topic models. Uncertainty in Artificial Intelligence.",
    "Blei and Lafferty 2007": "Blei and Lafferty (2007). A correlated topic model of Science. "
    "Annals of Applied Statistics 1(1), 17-35.",
    "Blei and McAuliffe 2007": "Blei and McAuliffe (2007). Supervised topic models. Advances in "
    "Neural Information Processing Systems 20, 121-128.",
    "Blei et al. 2003": "Blei, Ng and Jordan (2003). Latent Dirichlet allocation. Journal of "
    "Machine Learning Research 3, 993-1022.",
    "Egami et al. 2022": "Egami, Fong, Grimmer, Roberts and Stewart (2022). How to make causal "
    "inferences using texts. Science Advances 8.",
    "Eisenstein et al. 2011": "Eisenstein, Ahmed and Xing (2011). Sparse additive generative "
    "models of text. International Conference on Machine Learning, 1041-1048.",
    "Friedman and Alm 2012": "Friedman and Alm (2012). Inferring correlation networks from genomic "
    "survey data. PLoS Computational Biology 8(9).",
    "Guo et al. 2009": "Guo, Lu, Li and Zhang (2009). LogisticLDA: Regularizing latent Dirichlet "
    "allocation by logistic regression. 23rd Pacific Asia Conference on Language, Information and "
    "Computation, 160-169.",
    "Hoffman et al. 2013": "Hoffman, Blei, Wang and Paisley (2013). Stochastic variational "
    "inference. Journal of Machine Learning Research 14, 1303-1347.",
    "Hughes et al. 2018": "Hughes, Hope, Weiner, McCoy, Perlis, Sudderth and Doshi-Velez (2018). "
    "Semi-supervised prediction-constrained topic models. AISTATS, PMLR 84, 1067-1076.",
    "Lacoste-Julien et al. 2008": "Lacoste-Julien, Sha and Jordan (2008). DiscLDA: Discriminative "
    "learning for dimensionality reduction and classification. Advances in Neural Information "
    "Processing Systems 21, 897-904.",
    "McCullagh 1980": "McCullagh (1980). Regression models for ordinal data. Journal of the Royal "
    "Statistical Society B 42(2), 109-142.",
    "Mimno and McCallum 2008": "Mimno and McCallum (2008). Topic models conditioned on arbitrary "
    "features with Dirichlet-multinomial regression. Uncertainty in Artificial Intelligence, "
    "411-418.",
    "Nigam et al. 2000": "Nigam, McCallum, Thrun and Mitchell (2000). Text classification from "
    "labeled and unlabeled documents using EM. Machine Learning 39, 103-134.",
    "Roberts et al. 2016": "Roberts, Stewart and Airoldi (2016). A model of text for "
    "experimentation in the social sciences. Journal of the American Statistical Association "
    "111(515), 988-1003.",
}
