// The pages load uPlot as a plain script, so only its types are imported.
/// <reference types="uplot" />
