// Package examples has only tests: of the applications in its folders gorm and sqlc, each before and
// after it adopts Sealdex.
package examples
