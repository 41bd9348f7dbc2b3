// Package custody holds the tests of whole engines changing custodian, losing one and being
// destroyed, on both stores and with every adapter.
package custody
