// The type of a dashboard as it is saved, put together from Grafana's published types.
// scripts/check-dashboards holds each dashboard to it.
import type * as grafana from "@grafana/schema";
import type * as bargauge from "@grafana/schema/dist/esm/raw/composable/bargauge/panelcfg/x/BarGaugePanelCfg_types.gen";
import type * as heatmap from "@grafana/schema/dist/esm/raw/composable/heatmap/panelcfg/x/HeatmapPanelCfg_types.gen";
import type * as piechart from "@grafana/schema/dist/esm/raw/composable/piechart/panelcfg/x/PieChartPanelCfg_types.gen";
import type * as prometheus from "@grafana/schema/dist/esm/raw/composable/prometheus/dataquery/x/PrometheusDataQuery_types.gen";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as timeline from "@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// JSON has an enum's value in place of the enum, and may leave out any key.
type Saved<T> = T extends string
  ? `${T}`
  : T extends (infer Item)[]
    ? Saved<Item>[]
    : T extends object
      ? { [Key in keyof T]?: Saved<T[Key]> }
      : T;

type Replace<T, Changes> = Omit<T, keyof Changes> & Changes;

type PanelOf<Type extends string, Options, Custom = never> = Replace<
  Saved<grafana.Panel>,
  {
    type: Type;
    targets: Saved<prometheus.PrometheusDataQuery & { legendFormat: string }>[];
    options: Saved<Options>;
    fieldConfig: Saved<
      Replace<grafana.FieldConfigSource, { defaults: Replace<grafana.FieldConfig, { custom: Custom }> }>
    >;
  }
>;

type SavedPanel =
  | Replace<Saved<grafana.RowPanel>, { type: "row" }>
  | PanelOf<"bargauge", bargauge.Options>
  | PanelOf<"heatmap", heatmap.Options, heatmap.FieldConfig>
  | PanelOf<"piechart", piechart.Options, piechart.FieldConfig>
  | PanelOf<"stat", stat.Options>
  | PanelOf<"state-timeline", timeline.Options, timeline.FieldConfig>
  | PanelOf<"table", table.Options, grafana.TableFieldOptions>
  | PanelOf<"timeseries", timeseries.Options, timeseries.FieldConfig>;

export type SavedDashboard = Replace<Saved<grafana.Dashboard>, { panels: SavedPanel[] }>;
