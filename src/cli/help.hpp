#pragma once

#include <array>
#include <string_view>

namespace bellfit::cli {

struct CommandHelp {
  std::string_view name;
  std::string_view purpose;
  std::string_view examples;
};

inline constexpr std::array<CommandHelp, 8> kCommandHelp{{
    {"fit", "Maximum likelihood with errors, one row per group",
     "  bellfit fit masses.csv -c m --model sig:gauss+bkg:exp --window m=3.5:3.9 --extended --intervals\n"
     "  bellfit fit stars.csv -c u,v --errors u_err,v_err --model 1..4gauss --members members.csv\n"
     "  bellfit fit spots.csv -c x,y --group-by spot --covariance spherical -o fits.csv\n"
     "  bellfit fit stars.csv -c r --window r=0:40 --shape 'plummer(a=5)=r/(1+(r/a)^2)^2' --model plummer\n"
     "  bellfit fit probes.csv -c m --window m=70:110 --extended --model sig:voigt+bkg:exp \\\n"
     "              --split-by pass --share 'sig.*' --efficiency sig --intervals\n"
     "  bellfit fit pixels.csv -c x,y --counts photons --bin-width 1 --model gauss+flat --group-by spot\n"
     "  bellfit fit run*.csv -c m --group-by @file --missing -999 -o fits.csv.gz\n"},
    {"eval", "The log-likelihood of each parameter set in a table",
     "  bellfit eval events.csv -c x,y --extended --params sets.csv -o scores.csv\n"
     "  bellfit eval spots.csv -c x,y --group-by spot --params fits.csv --gradient\n"},
    {"scan", "The log-likelihood over a grid",
     "  bellfit scan events.csv -c x,y --grid mean_x=4:6:101 --grid mean_y=4:6:101 --top 5\n"
     "  bellfit scan masses.csv -c m --grid sigma_m=0.01:0.1:91 --profile --plot profile.svg\n"},
    {"search", "The significance of a signal, and its upper limits, at each point of a grid",
     "  bellfit search masses.csv -c m --window m=105:180 --extended --model sig:gauss+bkg:exp --signal sig "
     "\\\n"
     "                 --fix sig.sigma_m=2 --grid sig.mean_m=110:150:41 --toys 10000 --plot limits.svg\n"},
    {"simulate", "Draw events from a model",
     "  bellfit simulate -c x --true mean_x=0 --true sigma_x=1 --events 1000 --sets 20 -o events.csv\n"},
    {"toys", "Simulate and fit many times, with pulls",
     "  bellfit toys -c m --model sig:gauss+bkg:exp --window m=3.5:3.9 --extended \\\n"
     "               --true-from fit.csv --sets 10000 --summary --plot pulls.svg\n"},
    {"shapes", "List the shapes, with their formulas, parameters and limits", "  bellfit shapes\n"},
    {"devices", "List the CPU and GPUs, or say why a GPU cannot be used", "  bellfit devices\n"},
}};

inline constexpr std::string_view kExitStatusHelp =
    "Exit status: 0 done; 1 the run failed; 2 bad usage or input; 3 no fit is ok or at_limit.\n";

}  // namespace bellfit::cli
