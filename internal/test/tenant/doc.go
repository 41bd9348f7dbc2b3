// Package tenant tests what is promised of tenants: isolation, erasure and their own KEKs, on the
// real stores and a real Vault. It has only tests.
package tenant
