// Package property holds the test that takes generated nodes of every
// distribution through apply and rollback.
package property
