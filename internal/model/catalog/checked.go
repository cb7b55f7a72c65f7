package catalog

// Checked lists the releases whose real binaries test/releases compares with
// the tables, oldest first. What the tables say of any other comes from source.
var Checked = []Version{
	{17, 5}, {18, 8}, {20, 3}, {21, 2}, {22, 4}, {23, 6}, {24, 3}, {25, 3},
	{29, 4}, {30, 3}, {31, 4}, {32, 3}, {33, 4}, {34, 3},
}
