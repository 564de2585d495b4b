"""Gibbs sweeps, and the draws that they need."""
