package hostpath

// Innermost gives the deepest of the folders that holds the path once links are resolved, or "".
func Innermost(folders []string, path string) (deepest string) {
	path = Real(path)
	for _, folder := range folders {
		folder = Real(folder)
		if Within(path, folder) && len(folder) > len(deepest) {
			deepest = folder
		}
	}
	return deepest
}
